# A slender steel bar that an end force bends far. Its tip moves 493.5 across and 160.6 back.
problem: fem
mesh: {box: {size: [1000, 20, 10], cells: [40, 1, 1], element: hex20}}
physics: elasticity
large_deflection: true
materials: [{youngs_modulus: 210000, poisson_ratio: 0}]
boundary:
  - {group: xmin, displacement: 0}
  - {group: xmax, force: [0, 0, 700]}
probes: {tip: [1000, 10, 5]}
output: {directory: out/elastica}
