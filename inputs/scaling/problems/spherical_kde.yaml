# The Monte Carlo test of a density's peaks.
problem: spherical_kde
data: {file: ../data/directions.csv}
kernel: {type: epanechnikov, bandwidth: 30}
grid: {latitudes: 36, longitudes: 72}
refine_modes: "off"
significance: {replicates: 1439}
