# The sound modes of a room with hard walls, in m and s. The conductivity is the square of the speed of sound.
problem: fem
mesh: {box: {size: [5, 4, 2.5], cells: [8, 6, 4], element: hex27}}
physics: poisson
conductivity: 117649
analysis: {type: modes, count: 8}
