subdir('interpreter')
subdir('keepers')
