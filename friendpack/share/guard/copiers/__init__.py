"""What scp, rsync and rclone would send. The last two are asked, with the user's own filters."""
