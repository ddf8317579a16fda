# A bar, in mm, N and s, with a dashpot under its tip, is struck for a tenth of each turn of a cam.
problem: fem
mesh: {box: {size: [1000, 20, 10], cells: [40, 1, 1], element: hex20}}
physics: elasticity
materials: [{youngs_modulus: 210000, poisson_ratio: 0.3, density: 7.85e-9}]
boundary:
  - {group: xmin, displacement: 0}
  - {group: xmax, force: [0, 0, "t < 0.1 ? -10 * sin(10 * pi * t) : 0"]}
dashpots: [{from: [1000, 10, 0], direction: [0, 0, 1], coefficient: 0.005}]
analysis: {type: harmonic, count: 8, frequencies: [2, 4, 6, 8], harmonics: 15}
probes: {tip: [1000, 10, 5]}
