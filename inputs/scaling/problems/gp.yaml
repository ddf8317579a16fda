# One likelihood with its gradient, which is a Cholesky factor and an inverse.
problem: gp
data: {file: ../data/samples.csv, rows: {to: 3800}, inputs: [a, b, c, d], target: y}
kernel: {type: squared_exponential, variance: 1, length_scale: [0.3, 1, 1, 1]}
noise_variance: 0.01
train: false
output: {model: false}
