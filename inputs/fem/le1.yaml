# NAFEMS LE1, in mm and MPa. The target is a stress yy of 92.7 at D.
problem: fem
mesh: {file: le1.msh}
physics: plane_stress
thickness: 100
materials: [{group: plate, youngs_modulus: 210000, poisson_ratio: 0.3}]
boundary:
  - {group: AB, displacement: {x: 0}}
  - {group: CD, displacement: {y: 0}}
  - {group: BC, pressure: -10}
probes: {D: [2000, 0]}
output: {directory: out/le1}
