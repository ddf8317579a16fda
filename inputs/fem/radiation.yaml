# NAFEMS T2: a slab at 1000 K on one face radiates from the other, which settles at 927.0076 K.
problem: fem
mesh: {box: {size: [0.1, 0.01], cells: [10, 1]}}
physics: heat
conductivity: 55.6
stefan_boltzmann: 5.67e-8
boundary:
  - {group: xmin, value: 1000}
  - {group: xmax, radiation: {emissivity: 0.98, ambient: 300}}
probes: {face: [0.1, 0]}
output: {directory: out/radiation}
