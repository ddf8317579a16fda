# Made-up cases in 90 villages, with 2.2 times the risk along a valley from (4, 4) to (16, 16).
problem: scan
model: poisson
data: {file: valley.csv, coordinate_system: cartesian}
window: {shape: ellipse}
clusters: {gini: true}
output:
  satscan: {file: out/valley.txt, text: [col, gis], shapefile: true}
