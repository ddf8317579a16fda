# Made-up cases in 80 districts, with 1.9 times the risk around 47.3 N, 9.1 E.
problem: scan
model: poisson
data: {file: districts.csv, id: district, latitude: lat, longitude: lon}
