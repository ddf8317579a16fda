# A steel strip, in mm and N, is bent to and fro beyond its yield. With kinematic hardening the loop closes.
problem: fem
mesh: {box: {size: [100, 10], cells: [10, 2], element: quad8}}
physics: plane_stress
materials: [{youngs_modulus: 210000, poisson_ratio: 0.3, yield_stress: 250, kinematic_modulus: 10000}]
boundary:
  - {group: xmin, displacement: 0}
  - {group: xmax, displacement: {y: 3}}
load_steps: [{name: up}, {name: down, factor: -1}, {name: again}]
