# It lints folders, not the changed files: a change to one file can break a resource in another.
- id: infrawise
  name: infrawise lint
  description: Finds Lambda, queue and stream settings that lose, duplicate or stall messages.
  entry: infrawise lint
  args: [--fail-on, high, .]
  language: python
  additional_dependencies: [google-re2, tree-sitter, tree-sitter-hcl]
  files: \.(ya?ml|json|template|tf|tofu|tfvars)$
  pass_filenames: false
