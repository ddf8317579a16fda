# The same bar on a shaker, whose table moves by 0.1 mm from 2 to 60 Hz.
problem: fem
mesh: {box: {size: [1000, 20, 10], cells: [40, 1, 1], element: hex20}}
physics: elasticity
materials: [{youngs_modulus: 210000, poisson_ratio: 0.3, density: 7.85e-9}]
boundary: [{group: xmin, displacement: [0, 0, 0.1]}]
analysis: {type: harmonic, count: 8, sweep: {from: 2, to: 60}, damping: {ratio: 0.02}}
probes: {tip: [1000, 10, 5]}
