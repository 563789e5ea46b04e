"""Make a filtered, audited archive for someone else."""
