# NAFEMS LE10, in mm and MPa. The target is a stress yy of -5.38 at D.
problem: fem
mesh: {file: le10.msh}
physics: elasticity
materials: [{youngs_modulus: 210000, poisson_ratio: 0.3}]
boundary:
  - {group: x0, displacement: {x: 0}}
  - {group: y0, displacement: {y: 0}}
  - {group: outer, displacement: {x: 0, y: 0}}
  - {group: midline, displacement: {z: 0}}
  - {group: upper, pressure: 1}
probes: {D: [2000, 0, 300]}
output: {directory: out/le10}
