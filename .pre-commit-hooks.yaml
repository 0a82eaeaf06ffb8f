- id: mathlib-audit
  name: mathlib audit
  description: Finds numerical faults in GPU kernels by reading their source.
  entry: mathlib audit
  language: python
  types: [python]
  files: \.py$
  require_serial: true
