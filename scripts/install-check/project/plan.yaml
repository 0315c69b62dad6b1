goal: Write the release notes
steps:
  - step_id: draft
    description: Draft the notes.
  - step_id: check
    kind: review
    description: Are they complete?
    depends_on: [draft]
