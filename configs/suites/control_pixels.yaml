# DeepMind Control from pixels. For a GPU. Needs dm-control, shimmy, and OSMesa or EGL.
name: control_pixels
env:
  id: gymnasium:dm_control/cartpole-balance-v0
  kwargs: {render_kwargs: {height: 64, width: 64, camera_id: 0}}
  pixels: true
  action_repeat: 2
agent:
  dreamer_v3: {size: 200m}
actors: {count: 4, envs: 1}
# Holds the whole run, with a stored state of 16 KiB beside each image.
replay: {capacity: 16GiB, ratio: 256}
evaluation: {every_env_steps: 20000, episodes: 5, videos: 1}
stop: {env_steps: 500000}
