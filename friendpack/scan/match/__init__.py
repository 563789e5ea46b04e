"""Load the rules, and match them against bytes."""
