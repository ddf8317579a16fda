# NAFEMS FV32: the natural frequencies of a tapered membrane. The first is 44.623 Hz.
problem: fem
mesh: {file: fv32.msh}
physics: plane_stress
thickness: 0.05
materials: [{youngs_modulus: 200.0e9, poisson_ratio: 0.3, density: 8000}]
boundary: [{group: root, displacement: 0}]
analysis: {type: modes, count: 6}
