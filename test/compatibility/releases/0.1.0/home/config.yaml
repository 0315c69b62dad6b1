name: ada
capability: [writing]
lease: 20s
