title: The smallest study
dataset: data
recipes: {tiny: {base: reference, resize: [8, 8], batch_size: 16, learning_rate: 0.001}}
sweep: {network: comma, recipe: tiny, size: [100, 150]}
fit: {steps: 40}
evaluate: {towns: [Town02], route_count: 2, route_length_m: 40, baseline: true}
