"""What npm, pnpm and yarn would publish."""
