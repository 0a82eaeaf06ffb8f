"""What a candidate is compared with: exact values, and the screens that estimate them quickly."""
