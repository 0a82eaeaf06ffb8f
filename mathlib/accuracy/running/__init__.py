"""Cuts a job into shards, hands them to workers and merges what comes back."""
