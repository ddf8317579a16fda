# Cook's membrane. The middle of the loaded edge rises by about 23.96.
problem: fem
mesh: {file: cook.msh, refine: 3}
physics: plane_stress
materials: [{youngs_modulus: 1, poisson_ratio: 0.333333333333}]
boundary:
  - {group: clamped, displacement: 0}
  - {group: loaded, force: [0, 1]}
probes: {middle: [48, 52]}
output: {directory: out/cook}
