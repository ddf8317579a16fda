# How the solve grows with the rows, in each storage, on all cores and on the GPU.
input: problems/linear.yaml
scaling: size
sweep:
  execution.space: [openmp, cuda]
  matrix.storage: [half_band, csr]
  matrix.generate.band.rows: [10000, 50000, 250000, 1250000]
phase: solve
time_limit: 300
