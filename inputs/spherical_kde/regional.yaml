# A close look at one cluster of poles.csv, with kernels that narrow where the directions are dense.
problem: spherical_kde
data: {file: poles.csv}
kernel: {kappa: 25, adaptive: 0.5}
grid: {latitudes: 60, longitudes: 90, bounds: {south: 15, north: 75, west: -10, east: 90}}
regions: [0.25, 0.5]
