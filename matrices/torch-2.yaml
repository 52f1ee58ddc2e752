# Every 2.x release.
torch: 2.x
