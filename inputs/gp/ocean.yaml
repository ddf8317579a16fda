# Made-up sea temperatures either side of longitude 180, with a gap under a cloud. Vecchia's approximation fills it.
problem: gp
data: {file: ocean.csv, latitude: lat, longitude: lon, target: temperature}
approximation: {type: vecchia, neighbors: 20}
mean: {linear: [lat]}
kernel: {type: matern32}
predict: {grid: [{count: 41}, {count: 61}]}
