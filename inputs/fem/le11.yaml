# NAFEMS LE11: thermal stress in a body of revolution. The axial stress yy at A is -105 MPa.
problem: fem
mesh: {file: le11.msh}
physics: elasticity
axisymmetric: true
materials: [{youngs_modulus: 210000, poisson_ratio: 0.3, thermal_expansion: 2.3e-4}]
temperature: x + y
boundary:
  - {group: bottom, symmetry: true}
  - {group: top, displacement: {y: 0}}
probes: {A: [1, 0]}
lines: {base: {from: [1, 0], to: [1.4, 0]}}
