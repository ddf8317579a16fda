# A steel block at 400 degrees, quenched on top and heated at one end, in SI units.
problem: fem
mesh: {box: {size: [0.2, 0.1, 0.05], cells: [24, 12, 6]}}
physics: heat
materials: [{conductivity: 45, density: 7850, specific_heat: 470}]
boundary:
  - {group: zmax, convection: {coefficient: 2000, ambient: 20}}
  - {group: xmin, value: "400 + 100 * sin(pi * t / 240)"}
time: {end: 120, step: 2, initial: 400, output_every: 20}
probes: {top: [0.1, 0.05, 0.05], bottom: [0.1, 0.05, 0]}
output: {directory: out/cooling}
