# Every 1.x release, on Python 3.7.
torch: 1.x
