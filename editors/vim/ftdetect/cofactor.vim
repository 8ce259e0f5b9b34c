autocmd BufNewFile,BufRead *.cof setfiletype cofactor
