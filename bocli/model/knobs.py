class Knobs(dict):
    __getattr__ = dict.__getitem__

P = Knobs(
 len_real=-1.05, len_ladder=-1.05, len_cat=-0.22, len_pow=0.5, len_sd=0.8, cat_sd=0.8, len_shared=0.6,
 joint=-0.7, joint_sd=1.2, main=-0.7, main_sd=1.2, lin=-1.5, lin_sd=2.0, cross=-2.0, cross_sd=2.0, square=1.0, tie=0.5,
 noise=-6.0, noise_d=-4.0, noise_sd=4.0, noise_d_sd=2.5, warp=-0.5, warp_d=-0.5, warp_sd=2.0, warp_floor=0.3, warp_q=0.2,
 pess=1.0, pess_d=1.0, bias=0.05, bowl=0.0, bowl_d=0.0,
 sig=1.0, sig_d=1.0, sig_end=0.4, sig_end_d=0.4, stall=0.0, nugget=0.0,
 init=4.0, init_d=0.0, init_w=0.6, init_w_d=0.6, reach=0.2, reach_grow=0.3, reach_d=0.2, edge=0.0, edge_d=0.0,
 local=0.0, local_k=6.0, local_from=2.0, local_sig=1.0, local_r=1.0, local_best=2.0, local_pess=1.0, rot=0.0,
 stall_d=0.0, lie=0.0, lie_noise=0.1, ref_span=0.3, ref_margin=0.3, mo_sig=0.8, local_pow=0.75, use_budget=1, tpe_floor=0.03, tpe_k=1., tpe_pow=2., tpe_step=.4, tpe_cat=1., spsa_a=.15, spsa_pow=.7, spsa_c=.1, spsa_cpow=.3,
 iters=12, tol=0.02, ncand=250, nmut=250, rounds=2, polish=4, ens=0, ens_scale=1.0, kernel="matern52", fail_w=1.0, jac=1.0,
)
P.update(len_real=-0.815,len_ladder=-0.877,len_cat=-0.458,len_sd=0.772,cat_sd=0.904,len_shared=0.812,joint=0.0975,joint_sd=1.1,main=0.132,main_sd=0.867,lin=-1.64,lin_sd=1.77,cross=-2.12,cross_sd=1.65,square=0.678,tie=0.588,noise=-7.51,noise_d=-5.22,noise_sd=2.5,noise_d_sd=2.85,warp=-1.3,warp_d=-0.277,warp_sd=2.14,warp_floor=0.374,pess=1.39,pess_d=1.28,bias=0.0337,bowl=0.435,bowl_d=-0.408,sig=1.14,sig_d=1.25,sig_end=0.568,sig_end_d=0.568,stall=0.232,nugget=0.158,init=3.89,init_w=0.641,init_w_d=0.457,reach=0.205,reach_d=0.0562,reach_grow=0.328,edge=0.548,edge_d=0.0944)
P.update(half=0, sig_edge=0, xi=0, len_few=0, len_bin=0, ens=0, t=0, greedy=0, pess_fade=0, far=0, mainpow=0)
