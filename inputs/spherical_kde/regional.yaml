# A close look at one cluster of poles.csv, with kernels that narrow where the directions are dense.
problem: spherical_kde
data: {file: poles.csv}
kernel: {bandwidth: 20, adaptive: 0.5}
grid: {latitudes: 60, longitudes: 90, bounds: {south: 10, north: 70, west: 135, east: -135}}
regions: [0.25, 0.5]
