# Any flag of `society-node start`, without its dashes. Relative paths start from this file's folder.
name: server
listen: /ip4/0.0.0.0/tcp/4001
api-port: 7411
log-format: json

# room-file: invite.txt
# capability: [code, review]
# exec: claude -p
# cwd: work
