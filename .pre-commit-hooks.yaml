# It lints folders, not the changed files: a change to one file can break a resource in another.
- id: infrawise
  name: infrawise lint
  description: Finds Lambda, queue and stream settings that lose, duplicate or stall messages.
  entry: infrawise lint
  args: [--fail-on, high, .]
  language: python
  additional_dependencies: &extras
    - google-re2
    - tree-sitter-c-sharp
    - tree-sitter-go
    - tree-sitter-hcl
    - tree-sitter-java
    - tree-sitter-python
    - tree-sitter-typescript
  files: &code \.(ya?ml|jsonc?|template|tf|tofu|tfvars|hcl|toml|py|[cm]?[jt]sx?|go|java|cs)$
  pass_filenames: false
- id: infrawise-fix
  name: infrawise lint --fix
  description: Makes the safe fixes, and fails on what is left.
  entry: infrawise lint --fix
  args: [--fail-on, high, .]
  language: python
  additional_dependencies: *extras
  files: *code
  pass_filenames: false
