# 150,000 rows for each worker. The band's iterations hardly grow with its rows.
input: problems/linear.yaml
scaling: weak
sweep:
  - together:
      execution.threads: [1, 2, 4, 8, 16]
      matrix.generate.band.rows: [150000, 300000, 600000, 1200000, 2400000]
  - execution.threads: 1
    together:
      execution.ranks: [2, 4, 8, 16]
      matrix.generate.band.rows: [300000, 600000, 1200000, 2400000]
phase: solve
time_limit: 300
