" Vim syntax for Cofactor models.
if exists("b:current_syntax")
  finish
endif

syntax match cofactorBuiltIn "\v%(\~\s*)@<=\h\w*"
syntax match cofactorBuiltIn "\v<%(normal|linear|gp)>"
syntax match cofactorBuiltIn "\v<%(mlp|rbf|matern32|matern52|periodic|bias|white|flat|laplace)>"
syntax match cofactorBuiltIn "\v<%(logistic|generalised_normal|dirichlet|variational|point|kernel_map)>"
syntax match cofactorValue "\v<%(isotropic|pooled|free|diagonal|full|none|total|ard|sparse|tanh|relu|view|columns)>"
syntax match cofactorValue "\v<%(data|auto|category|lbfgs|scg|adam|varimax|promax|oblimin|true)>"
syntax match cofactorValue "\v<%(false|correlated|all|views)>"

" No word is reserved, so these are matches, and the later ones win.
syntax match cofactorOption "\v<\h\w*\ze\s*\=" contained
syntax match cofactorStatement "\v%(^|\{)@1<=\s*\zs%(model|view|input|latent|correlate|infer|for)\ze\s+[[:alpha:]_.]"
syntax match cofactorStatement "\v^\s*\zs<train\ze\s*\("
syntax match cofactorStatement "\v%(<for\s+\h\w*\s+)@<=in>"
syntax match cofactorNumber "\v-?<\d+%(\.\d+)?%([eE][-+]?\d+)?>"
syntax match cofactorOperator "\v[~=+*]|\.{2,3}"
syntax match cofactorComment "#.*" contains=@Spell
syntax region cofactorString start=+"+ skip=+\\.+ end=+"+ oneline
syntax region cofactorArguments start="(" end=")" transparent contains=ALLBUT,cofactorStatement

highlight default link cofactorBuiltIn Function
highlight default link cofactorValue Constant
highlight default link cofactorOption Type
highlight default link cofactorStatement Statement
highlight default link cofactorNumber Number
highlight default link cofactorOperator Operator
highlight default link cofactorComment Comment
highlight default link cofactorString String

let b:current_syntax = "cofactor"
