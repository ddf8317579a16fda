# A clamped steel block under pressure, solved with multigrid.
problem: fem
mesh: {box: {size: [2, 1, 1], cells: [48, 24, 24]}}
physics: elasticity
materials: [{youngs_modulus: 210000, poisson_ratio: 0.3}]
boundary:
  - {group: xmin, displacement: 0}
  - {group: zmax, pressure: 1}
probes: {tip: [2, 0.5, 0.5]}
output: {solution: false}
solver: {method: cg}
