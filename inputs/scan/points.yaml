# Made-up nests in a field of 10 by 6, with a colony at (7, 2).
problem: scan
model: continuous_poisson
data:
  file: nests.csv
  coordinate_system: cartesian
  region: [[[0, 0], [10, 0], [10, 6], [0, 6]]]
