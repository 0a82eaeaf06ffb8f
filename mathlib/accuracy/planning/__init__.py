"""From a query to jobs: which overloads, where they run, and which inputs they get."""
