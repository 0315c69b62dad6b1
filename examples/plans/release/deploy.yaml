goal: Put one tag into production
params:
  tag: { type: string }
steps:
  - { step_id: push, description: Deploy the tag., action: deploy }
  - { step_id: smoke, description: Check that the tag is live., depends_on: [push] }
