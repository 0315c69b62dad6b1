goal: Label the jars
steps:
  - { step_id: print, description: Print the labels. }
  - { step_id: stick, description: Stick them on., depends_on: [print], max_retries: 0 }
