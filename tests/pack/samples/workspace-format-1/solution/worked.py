work = 1
