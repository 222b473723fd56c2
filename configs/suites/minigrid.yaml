# MiniGrid, from its 7x7 view and its direction. The mission's text is left out. Needs minigrid.
name: minigrid
env: {id: "gymnasium:MiniGrid-Empty-5x5-v0"}
agent:
  ppo: {}
stop: {env_steps: 50000}
