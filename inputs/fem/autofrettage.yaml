# A thick tube, pressed beyond yield and then unloaded, is left with its bore in compression.
problem: fem
mesh: {box: {size: [100, 10], cells: [32, 1], element: quad8, origin: [100, 0]}}
physics: elasticity
axisymmetric: true
formulation: reduced
materials: [{youngs_modulus: 210000, poisson_ratio: 0.3, yield_stress: 240}]
boundary:
  - {group: ymin, symmetry: true}
  - {group: ymax, symmetry: true}
  - {group: xmin, pressure: 170}
load_steps: [{name: pressed}, {name: released, factor: 0}]
probes: {bore: [100, 5]}
lines: {wall: {from: [100, 5], to: [200, 5]}}
output: {directory: out/autofrettage}
