- id: friendpack
  name: friendpack (what is staged)
  description: Keep AI context and secrets out of a commit.
  entry: friendpack hooks run pre-commit
  language: python
  stages: [pre-commit]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: "3.2.0"

- id: friendpack-push
  name: friendpack (outgoing commits)
  description: Keep AI context and secrets out of a push.
  entry: friendpack hooks run pre-push
  language: python
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: "3.2.0"
