modelsdir = $(pkgdatadir)/models
dist_models_DATA = \
	models/autoencoder.cof \
	models/bayesian_fa.cof \
	models/bayesian_gplvm.cof \
	models/bayesian_ibfa.cof \
	models/bc_gplvm.cof \
	models/cca.cof \
	models/count_fa.cof \
	models/deep_gplvm.cof \
	models/deep_mrd.cof \
	models/denoising_autoencoder.cof \
	models/fa.cof \
	models/factorised_topics.cof \
	models/gplvm.cof \
	models/guided_autoencoder.cof \
	models/ibfa.cof \
	models/ica.cof \
	models/lda.cof \
	models/mrd.cof \
	models/mrd_dynamics.cof \
	models/neuroscale.cof \
	models/ppca.cof \
	models/shared_gplvm.cof \
	models/sparse_ibfa.cof

comparedir = $(modelsdir)/compare
dist_compare_DATA = models/compare/lineup models/compare/regressions.cof

editorsdir = $(pkgdatadir)
nobase_dist_editors_DATA = \
	editors/cofactor.tmLanguage.json \
	editors/vim/ftdetect/cofactor.vim \
	editors/vim/syntax/cofactor.vim
