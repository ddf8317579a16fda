# A steel bar, in mm and N, clamped at one end and pushed by 1 N at the other. Euler's load is 863.59 N.
problem: fem
mesh: {box: {size: [1000, 20, 10], cells: [40, 1, 1], element: hex20}}
physics: elasticity
materials: [{youngs_modulus: 210000, poisson_ratio: 0}]
boundary:
  - {group: xmin, displacement: 0}
  - {group: xmax, force: [-1, 0, 0]}
analysis: {type: buckling, count: 3}
