# The Monte Carlo test of a spatial Poisson scan.
problem: scan
model: poisson
data: {file: ../data/districts.csv, coordinate_system: cartesian}
significance: {replicates: 7999, seed: 1, early_stop: false}
