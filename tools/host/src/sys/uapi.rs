// SPDX-License-Identifier: GPL-2.0
// @generated from uapi.h by "make bindings". Do not edit.

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("no bindings for this architecture: run tools/generate-bindings");
pub const SOL_RDS: u32 = 276;
pub const RDS_INFO_FIRST: u32 = 10000;
pub const RDS_INFO_COUNTERS: u32 = 10000;
pub const RDS_INFO_CONNECTIONS: u32 = 10001;
pub const RDS_INFO_SEND_MESSAGES: u32 = 10003;
pub const RDS_INFO_RETRANS_MESSAGES: u32 = 10004;
pub const RDS_INFO_RECV_MESSAGES: u32 = 10005;
pub const RDS_INFO_SOCKETS: u32 = 10006;
pub const RDS_INFO_TCP_SOCKETS: u32 = 10007;
pub const RDS_INFO_IB_CONNECTIONS: u32 = 10008;
pub const RDS_INFO_CONNECTION_STATS: u32 = 10009;
pub const RDS_INFO_IWARP_CONNECTIONS: u32 = 10010;
pub const RDS6_INFO_CONNECTIONS: u32 = 10011;
pub const RDS6_INFO_SEND_MESSAGES: u32 = 10012;
pub const RDS6_INFO_RETRANS_MESSAGES: u32 = 10013;
pub const RDS6_INFO_RECV_MESSAGES: u32 = 10014;
pub const RDS6_INFO_SOCKETS: u32 = 10015;
pub const RDS6_INFO_TCP_SOCKETS: u32 = 10016;
pub const RDS6_INFO_IB_CONNECTIONS: u32 = 10017;
pub const RDS_INFO_LAST: u32 = 10017;
pub const RDS_INFO_CONNECTION_FLAG_SENDING: u32 = 1;
pub const RDS_INFO_CONNECTION_FLAG_CONNECTING: u32 = 2;
pub const RDS_INFO_CONNECTION_FLAG_CONNECTED: u32 = 4;
pub const RDS_INFO_MESSAGE_FLAG_ACK: u32 = 1;
pub const RDS_INFO_MESSAGE_FLAG_FAST_ACK: u32 = 2;
pub const RDMA_NL_LS_F_ERR: u32 = 256;
pub const RDMA_NLA_F_MANDATORY: u32 = 8192;
pub const RDMA_NLA_TYPE_MASK: i32 = -57345;
pub type __u8 = ::core::ffi::c_uchar;
pub type __u16 = ::core::ffi::c_ushort;
pub type __s32 = ::core::ffi::c_int;
pub type __u32 = ::core::ffi::c_uint;
pub type __u64 = ::core::ffi::c_ulonglong;
pub type __be16 = __u16;
pub type __be32 = __u32;
#[repr(C)]
#[derive(Copy, Clone)]
pub struct ieee_pfc {
    pub pfc_cap: __u8,
    pub pfc_en: __u8,
    pub mbc: __u8,
    pub delay: __u16,
    pub requests: [__u64; 8usize],
    pub indications: [__u64; 8usize],
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct dcbmsg {
    pub dcb_family: __u8,
    pub cmd: __u8,
    pub dcb_pad: __u16,
}
pub const DCB_CMD_UNDEFINED: dcbnl_commands = 0;
pub const DCB_CMD_GSTATE: dcbnl_commands = 1;
pub const DCB_CMD_SSTATE: dcbnl_commands = 2;
pub const DCB_CMD_PGTX_GCFG: dcbnl_commands = 3;
pub const DCB_CMD_PGTX_SCFG: dcbnl_commands = 4;
pub const DCB_CMD_PGRX_GCFG: dcbnl_commands = 5;
pub const DCB_CMD_PGRX_SCFG: dcbnl_commands = 6;
pub const DCB_CMD_PFC_GCFG: dcbnl_commands = 7;
pub const DCB_CMD_PFC_SCFG: dcbnl_commands = 8;
pub const DCB_CMD_SET_ALL: dcbnl_commands = 9;
pub const DCB_CMD_GPERM_HWADDR: dcbnl_commands = 10;
pub const DCB_CMD_GCAP: dcbnl_commands = 11;
pub const DCB_CMD_GNUMTCS: dcbnl_commands = 12;
pub const DCB_CMD_SNUMTCS: dcbnl_commands = 13;
pub const DCB_CMD_PFC_GSTATE: dcbnl_commands = 14;
pub const DCB_CMD_PFC_SSTATE: dcbnl_commands = 15;
pub const DCB_CMD_BCN_GCFG: dcbnl_commands = 16;
pub const DCB_CMD_BCN_SCFG: dcbnl_commands = 17;
pub const DCB_CMD_GAPP: dcbnl_commands = 18;
pub const DCB_CMD_SAPP: dcbnl_commands = 19;
pub const DCB_CMD_IEEE_SET: dcbnl_commands = 20;
pub const DCB_CMD_IEEE_GET: dcbnl_commands = 21;
pub const DCB_CMD_GDCBX: dcbnl_commands = 22;
pub const DCB_CMD_SDCBX: dcbnl_commands = 23;
pub const DCB_CMD_GFEATCFG: dcbnl_commands = 24;
pub const DCB_CMD_SFEATCFG: dcbnl_commands = 25;
pub const DCB_CMD_CEE_GET: dcbnl_commands = 26;
pub const DCB_CMD_IEEE_DEL: dcbnl_commands = 27;
pub const __DCB_CMD_ENUM_MAX: dcbnl_commands = 28;
pub const DCB_CMD_MAX: dcbnl_commands = 27;
pub type dcbnl_commands = ::core::ffi::c_uint;
pub const DCB_ATTR_UNDEFINED: dcbnl_attrs = 0;
pub const DCB_ATTR_IFNAME: dcbnl_attrs = 1;
pub const DCB_ATTR_STATE: dcbnl_attrs = 2;
pub const DCB_ATTR_PFC_STATE: dcbnl_attrs = 3;
pub const DCB_ATTR_PFC_CFG: dcbnl_attrs = 4;
pub const DCB_ATTR_NUM_TC: dcbnl_attrs = 5;
pub const DCB_ATTR_PG_CFG: dcbnl_attrs = 6;
pub const DCB_ATTR_SET_ALL: dcbnl_attrs = 7;
pub const DCB_ATTR_PERM_HWADDR: dcbnl_attrs = 8;
pub const DCB_ATTR_CAP: dcbnl_attrs = 9;
pub const DCB_ATTR_NUMTCS: dcbnl_attrs = 10;
pub const DCB_ATTR_BCN: dcbnl_attrs = 11;
pub const DCB_ATTR_APP: dcbnl_attrs = 12;
pub const DCB_ATTR_IEEE: dcbnl_attrs = 13;
pub const DCB_ATTR_DCBX: dcbnl_attrs = 14;
pub const DCB_ATTR_FEATCFG: dcbnl_attrs = 15;
pub const DCB_ATTR_CEE: dcbnl_attrs = 16;
pub const __DCB_ATTR_ENUM_MAX: dcbnl_attrs = 17;
pub const DCB_ATTR_MAX: dcbnl_attrs = 16;
pub type dcbnl_attrs = ::core::ffi::c_uint;
pub const DCB_ATTR_IEEE_UNSPEC: ieee_attrs = 0;
pub const DCB_ATTR_IEEE_ETS: ieee_attrs = 1;
pub const DCB_ATTR_IEEE_PFC: ieee_attrs = 2;
pub const DCB_ATTR_IEEE_APP_TABLE: ieee_attrs = 3;
pub const DCB_ATTR_IEEE_PEER_ETS: ieee_attrs = 4;
pub const DCB_ATTR_IEEE_PEER_PFC: ieee_attrs = 5;
pub const DCB_ATTR_IEEE_PEER_APP: ieee_attrs = 6;
pub const DCB_ATTR_IEEE_MAXRATE: ieee_attrs = 7;
pub const DCB_ATTR_IEEE_QCN: ieee_attrs = 8;
pub const DCB_ATTR_IEEE_QCN_STATS: ieee_attrs = 9;
pub const DCB_ATTR_DCB_BUFFER: ieee_attrs = 10;
pub const DCB_ATTR_DCB_APP_TRUST_TABLE: ieee_attrs = 11;
pub const DCB_ATTR_DCB_REWR_TABLE: ieee_attrs = 12;
pub const __DCB_ATTR_IEEE_MAX: ieee_attrs = 13;
pub type ieee_attrs = ::core::ffi::c_uint;
pub const ETHTOOL_LINK_MODE_10baseT_Half_BIT: ethtool_link_mode_bit_indices = 0;
pub const ETHTOOL_LINK_MODE_10baseT_Full_BIT: ethtool_link_mode_bit_indices = 1;
pub const ETHTOOL_LINK_MODE_100baseT_Half_BIT: ethtool_link_mode_bit_indices = 2;
pub const ETHTOOL_LINK_MODE_100baseT_Full_BIT: ethtool_link_mode_bit_indices = 3;
pub const ETHTOOL_LINK_MODE_1000baseT_Half_BIT: ethtool_link_mode_bit_indices = 4;
pub const ETHTOOL_LINK_MODE_1000baseT_Full_BIT: ethtool_link_mode_bit_indices = 5;
pub const ETHTOOL_LINK_MODE_Autoneg_BIT: ethtool_link_mode_bit_indices = 6;
pub const ETHTOOL_LINK_MODE_TP_BIT: ethtool_link_mode_bit_indices = 7;
pub const ETHTOOL_LINK_MODE_AUI_BIT: ethtool_link_mode_bit_indices = 8;
pub const ETHTOOL_LINK_MODE_MII_BIT: ethtool_link_mode_bit_indices = 9;
pub const ETHTOOL_LINK_MODE_FIBRE_BIT: ethtool_link_mode_bit_indices = 10;
pub const ETHTOOL_LINK_MODE_BNC_BIT: ethtool_link_mode_bit_indices = 11;
pub const ETHTOOL_LINK_MODE_10000baseT_Full_BIT: ethtool_link_mode_bit_indices = 12;
pub const ETHTOOL_LINK_MODE_Pause_BIT: ethtool_link_mode_bit_indices = 13;
pub const ETHTOOL_LINK_MODE_Asym_Pause_BIT: ethtool_link_mode_bit_indices = 14;
pub const ETHTOOL_LINK_MODE_2500baseX_Full_BIT: ethtool_link_mode_bit_indices = 15;
pub const ETHTOOL_LINK_MODE_Backplane_BIT: ethtool_link_mode_bit_indices = 16;
pub const ETHTOOL_LINK_MODE_1000baseKX_Full_BIT: ethtool_link_mode_bit_indices = 17;
pub const ETHTOOL_LINK_MODE_10000baseKX4_Full_BIT: ethtool_link_mode_bit_indices = 18;
pub const ETHTOOL_LINK_MODE_10000baseKR_Full_BIT: ethtool_link_mode_bit_indices = 19;
pub const ETHTOOL_LINK_MODE_10000baseR_FEC_BIT: ethtool_link_mode_bit_indices = 20;
pub const ETHTOOL_LINK_MODE_20000baseMLD2_Full_BIT: ethtool_link_mode_bit_indices = 21;
pub const ETHTOOL_LINK_MODE_20000baseKR2_Full_BIT: ethtool_link_mode_bit_indices = 22;
pub const ETHTOOL_LINK_MODE_40000baseKR4_Full_BIT: ethtool_link_mode_bit_indices = 23;
pub const ETHTOOL_LINK_MODE_40000baseCR4_Full_BIT: ethtool_link_mode_bit_indices = 24;
pub const ETHTOOL_LINK_MODE_40000baseSR4_Full_BIT: ethtool_link_mode_bit_indices = 25;
pub const ETHTOOL_LINK_MODE_40000baseLR4_Full_BIT: ethtool_link_mode_bit_indices = 26;
pub const ETHTOOL_LINK_MODE_56000baseKR4_Full_BIT: ethtool_link_mode_bit_indices = 27;
pub const ETHTOOL_LINK_MODE_56000baseCR4_Full_BIT: ethtool_link_mode_bit_indices = 28;
pub const ETHTOOL_LINK_MODE_56000baseSR4_Full_BIT: ethtool_link_mode_bit_indices = 29;
pub const ETHTOOL_LINK_MODE_56000baseLR4_Full_BIT: ethtool_link_mode_bit_indices = 30;
pub const ETHTOOL_LINK_MODE_25000baseCR_Full_BIT: ethtool_link_mode_bit_indices = 31;
pub const ETHTOOL_LINK_MODE_25000baseKR_Full_BIT: ethtool_link_mode_bit_indices = 32;
pub const ETHTOOL_LINK_MODE_25000baseSR_Full_BIT: ethtool_link_mode_bit_indices = 33;
pub const ETHTOOL_LINK_MODE_50000baseCR2_Full_BIT: ethtool_link_mode_bit_indices = 34;
pub const ETHTOOL_LINK_MODE_50000baseKR2_Full_BIT: ethtool_link_mode_bit_indices = 35;
pub const ETHTOOL_LINK_MODE_100000baseKR4_Full_BIT: ethtool_link_mode_bit_indices = 36;
pub const ETHTOOL_LINK_MODE_100000baseSR4_Full_BIT: ethtool_link_mode_bit_indices = 37;
pub const ETHTOOL_LINK_MODE_100000baseCR4_Full_BIT: ethtool_link_mode_bit_indices = 38;
pub const ETHTOOL_LINK_MODE_100000baseLR4_ER4_Full_BIT: ethtool_link_mode_bit_indices = 39;
pub const ETHTOOL_LINK_MODE_50000baseSR2_Full_BIT: ethtool_link_mode_bit_indices = 40;
pub const ETHTOOL_LINK_MODE_1000baseX_Full_BIT: ethtool_link_mode_bit_indices = 41;
pub const ETHTOOL_LINK_MODE_10000baseCR_Full_BIT: ethtool_link_mode_bit_indices = 42;
pub const ETHTOOL_LINK_MODE_10000baseSR_Full_BIT: ethtool_link_mode_bit_indices = 43;
pub const ETHTOOL_LINK_MODE_10000baseLR_Full_BIT: ethtool_link_mode_bit_indices = 44;
pub const ETHTOOL_LINK_MODE_10000baseLRM_Full_BIT: ethtool_link_mode_bit_indices = 45;
pub const ETHTOOL_LINK_MODE_10000baseER_Full_BIT: ethtool_link_mode_bit_indices = 46;
pub const ETHTOOL_LINK_MODE_2500baseT_Full_BIT: ethtool_link_mode_bit_indices = 47;
pub const ETHTOOL_LINK_MODE_5000baseT_Full_BIT: ethtool_link_mode_bit_indices = 48;
pub const ETHTOOL_LINK_MODE_FEC_NONE_BIT: ethtool_link_mode_bit_indices = 49;
pub const ETHTOOL_LINK_MODE_FEC_RS_BIT: ethtool_link_mode_bit_indices = 50;
pub const ETHTOOL_LINK_MODE_FEC_BASER_BIT: ethtool_link_mode_bit_indices = 51;
pub const ETHTOOL_LINK_MODE_50000baseKR_Full_BIT: ethtool_link_mode_bit_indices = 52;
pub const ETHTOOL_LINK_MODE_50000baseSR_Full_BIT: ethtool_link_mode_bit_indices = 53;
pub const ETHTOOL_LINK_MODE_50000baseCR_Full_BIT: ethtool_link_mode_bit_indices = 54;
pub const ETHTOOL_LINK_MODE_50000baseLR_ER_FR_Full_BIT: ethtool_link_mode_bit_indices = 55;
pub const ETHTOOL_LINK_MODE_50000baseDR_Full_BIT: ethtool_link_mode_bit_indices = 56;
pub const ETHTOOL_LINK_MODE_100000baseKR2_Full_BIT: ethtool_link_mode_bit_indices = 57;
pub const ETHTOOL_LINK_MODE_100000baseSR2_Full_BIT: ethtool_link_mode_bit_indices = 58;
pub const ETHTOOL_LINK_MODE_100000baseCR2_Full_BIT: ethtool_link_mode_bit_indices = 59;
pub const ETHTOOL_LINK_MODE_100000baseLR2_ER2_FR2_Full_BIT: ethtool_link_mode_bit_indices = 60;
pub const ETHTOOL_LINK_MODE_100000baseDR2_Full_BIT: ethtool_link_mode_bit_indices = 61;
pub const ETHTOOL_LINK_MODE_200000baseKR4_Full_BIT: ethtool_link_mode_bit_indices = 62;
pub const ETHTOOL_LINK_MODE_200000baseSR4_Full_BIT: ethtool_link_mode_bit_indices = 63;
pub const ETHTOOL_LINK_MODE_200000baseLR4_ER4_FR4_Full_BIT: ethtool_link_mode_bit_indices = 64;
pub const ETHTOOL_LINK_MODE_200000baseDR4_Full_BIT: ethtool_link_mode_bit_indices = 65;
pub const ETHTOOL_LINK_MODE_200000baseCR4_Full_BIT: ethtool_link_mode_bit_indices = 66;
pub const ETHTOOL_LINK_MODE_100baseT1_Full_BIT: ethtool_link_mode_bit_indices = 67;
pub const ETHTOOL_LINK_MODE_1000baseT1_Full_BIT: ethtool_link_mode_bit_indices = 68;
pub const ETHTOOL_LINK_MODE_400000baseKR8_Full_BIT: ethtool_link_mode_bit_indices = 69;
pub const ETHTOOL_LINK_MODE_400000baseSR8_Full_BIT: ethtool_link_mode_bit_indices = 70;
pub const ETHTOOL_LINK_MODE_400000baseLR8_ER8_FR8_Full_BIT: ethtool_link_mode_bit_indices = 71;
pub const ETHTOOL_LINK_MODE_400000baseDR8_Full_BIT: ethtool_link_mode_bit_indices = 72;
pub const ETHTOOL_LINK_MODE_400000baseCR8_Full_BIT: ethtool_link_mode_bit_indices = 73;
pub const ETHTOOL_LINK_MODE_FEC_LLRS_BIT: ethtool_link_mode_bit_indices = 74;
pub const ETHTOOL_LINK_MODE_100000baseKR_Full_BIT: ethtool_link_mode_bit_indices = 75;
pub const ETHTOOL_LINK_MODE_100000baseSR_Full_BIT: ethtool_link_mode_bit_indices = 76;
pub const ETHTOOL_LINK_MODE_100000baseLR_ER_FR_Full_BIT: ethtool_link_mode_bit_indices = 77;
pub const ETHTOOL_LINK_MODE_100000baseCR_Full_BIT: ethtool_link_mode_bit_indices = 78;
pub const ETHTOOL_LINK_MODE_100000baseDR_Full_BIT: ethtool_link_mode_bit_indices = 79;
pub const ETHTOOL_LINK_MODE_200000baseKR2_Full_BIT: ethtool_link_mode_bit_indices = 80;
pub const ETHTOOL_LINK_MODE_200000baseSR2_Full_BIT: ethtool_link_mode_bit_indices = 81;
pub const ETHTOOL_LINK_MODE_200000baseLR2_ER2_FR2_Full_BIT: ethtool_link_mode_bit_indices = 82;
pub const ETHTOOL_LINK_MODE_200000baseDR2_Full_BIT: ethtool_link_mode_bit_indices = 83;
pub const ETHTOOL_LINK_MODE_200000baseCR2_Full_BIT: ethtool_link_mode_bit_indices = 84;
pub const ETHTOOL_LINK_MODE_400000baseKR4_Full_BIT: ethtool_link_mode_bit_indices = 85;
pub const ETHTOOL_LINK_MODE_400000baseSR4_Full_BIT: ethtool_link_mode_bit_indices = 86;
pub const ETHTOOL_LINK_MODE_400000baseLR4_ER4_FR4_Full_BIT: ethtool_link_mode_bit_indices = 87;
pub const ETHTOOL_LINK_MODE_400000baseDR4_Full_BIT: ethtool_link_mode_bit_indices = 88;
pub const ETHTOOL_LINK_MODE_400000baseCR4_Full_BIT: ethtool_link_mode_bit_indices = 89;
pub const ETHTOOL_LINK_MODE_100baseFX_Half_BIT: ethtool_link_mode_bit_indices = 90;
pub const ETHTOOL_LINK_MODE_100baseFX_Full_BIT: ethtool_link_mode_bit_indices = 91;
pub const ETHTOOL_LINK_MODE_10baseT1L_Full_BIT: ethtool_link_mode_bit_indices = 92;
pub const ETHTOOL_LINK_MODE_800000baseCR8_Full_BIT: ethtool_link_mode_bit_indices = 93;
pub const ETHTOOL_LINK_MODE_800000baseKR8_Full_BIT: ethtool_link_mode_bit_indices = 94;
pub const ETHTOOL_LINK_MODE_800000baseDR8_Full_BIT: ethtool_link_mode_bit_indices = 95;
pub const ETHTOOL_LINK_MODE_800000baseDR8_2_Full_BIT: ethtool_link_mode_bit_indices = 96;
pub const ETHTOOL_LINK_MODE_800000baseSR8_Full_BIT: ethtool_link_mode_bit_indices = 97;
pub const ETHTOOL_LINK_MODE_800000baseVR8_Full_BIT: ethtool_link_mode_bit_indices = 98;
pub const ETHTOOL_LINK_MODE_10baseT1S_Full_BIT: ethtool_link_mode_bit_indices = 99;
pub const ETHTOOL_LINK_MODE_10baseT1S_Half_BIT: ethtool_link_mode_bit_indices = 100;
pub const ETHTOOL_LINK_MODE_10baseT1S_P2MP_Half_BIT: ethtool_link_mode_bit_indices = 101;
pub const ETHTOOL_LINK_MODE_10baseT1BRR_Full_BIT: ethtool_link_mode_bit_indices = 102;
pub const __ETHTOOL_LINK_MODE_MASK_NBITS: ethtool_link_mode_bit_indices = 103;
pub type ethtool_link_mode_bit_indices = ::core::ffi::c_uint;
pub const ETHTOOL_MSG_USER_NONE: ::core::ffi::c_uint = 0;
pub const ETHTOOL_MSG_STRSET_GET: ::core::ffi::c_uint = 1;
pub const ETHTOOL_MSG_LINKINFO_GET: ::core::ffi::c_uint = 2;
pub const ETHTOOL_MSG_LINKINFO_SET: ::core::ffi::c_uint = 3;
pub const ETHTOOL_MSG_LINKMODES_GET: ::core::ffi::c_uint = 4;
pub const ETHTOOL_MSG_LINKMODES_SET: ::core::ffi::c_uint = 5;
pub const ETHTOOL_MSG_LINKSTATE_GET: ::core::ffi::c_uint = 6;
pub const ETHTOOL_MSG_DEBUG_GET: ::core::ffi::c_uint = 7;
pub const ETHTOOL_MSG_DEBUG_SET: ::core::ffi::c_uint = 8;
pub const ETHTOOL_MSG_WOL_GET: ::core::ffi::c_uint = 9;
pub const ETHTOOL_MSG_WOL_SET: ::core::ffi::c_uint = 10;
pub const ETHTOOL_MSG_FEATURES_GET: ::core::ffi::c_uint = 11;
pub const ETHTOOL_MSG_FEATURES_SET: ::core::ffi::c_uint = 12;
pub const ETHTOOL_MSG_PRIVFLAGS_GET: ::core::ffi::c_uint = 13;
pub const ETHTOOL_MSG_PRIVFLAGS_SET: ::core::ffi::c_uint = 14;
pub const ETHTOOL_MSG_RINGS_GET: ::core::ffi::c_uint = 15;
pub const ETHTOOL_MSG_RINGS_SET: ::core::ffi::c_uint = 16;
pub const ETHTOOL_MSG_CHANNELS_GET: ::core::ffi::c_uint = 17;
pub const ETHTOOL_MSG_CHANNELS_SET: ::core::ffi::c_uint = 18;
pub const ETHTOOL_MSG_COALESCE_GET: ::core::ffi::c_uint = 19;
pub const ETHTOOL_MSG_COALESCE_SET: ::core::ffi::c_uint = 20;
pub const ETHTOOL_MSG_PAUSE_GET: ::core::ffi::c_uint = 21;
pub const ETHTOOL_MSG_PAUSE_SET: ::core::ffi::c_uint = 22;
pub const ETHTOOL_MSG_EEE_GET: ::core::ffi::c_uint = 23;
pub const ETHTOOL_MSG_EEE_SET: ::core::ffi::c_uint = 24;
pub const ETHTOOL_MSG_TSINFO_GET: ::core::ffi::c_uint = 25;
pub const ETHTOOL_MSG_CABLE_TEST_ACT: ::core::ffi::c_uint = 26;
pub const ETHTOOL_MSG_CABLE_TEST_TDR_ACT: ::core::ffi::c_uint = 27;
pub const ETHTOOL_MSG_TUNNEL_INFO_GET: ::core::ffi::c_uint = 28;
pub const ETHTOOL_MSG_FEC_GET: ::core::ffi::c_uint = 29;
pub const ETHTOOL_MSG_FEC_SET: ::core::ffi::c_uint = 30;
pub const ETHTOOL_MSG_MODULE_EEPROM_GET: ::core::ffi::c_uint = 31;
pub const ETHTOOL_MSG_STATS_GET: ::core::ffi::c_uint = 32;
pub const ETHTOOL_MSG_PHC_VCLOCKS_GET: ::core::ffi::c_uint = 33;
pub const ETHTOOL_MSG_MODULE_GET: ::core::ffi::c_uint = 34;
pub const ETHTOOL_MSG_MODULE_SET: ::core::ffi::c_uint = 35;
pub const ETHTOOL_MSG_PSE_GET: ::core::ffi::c_uint = 36;
pub const ETHTOOL_MSG_PSE_SET: ::core::ffi::c_uint = 37;
pub const ETHTOOL_MSG_RSS_GET: ::core::ffi::c_uint = 38;
pub const ETHTOOL_MSG_PLCA_GET_CFG: ::core::ffi::c_uint = 39;
pub const ETHTOOL_MSG_PLCA_SET_CFG: ::core::ffi::c_uint = 40;
pub const ETHTOOL_MSG_PLCA_GET_STATUS: ::core::ffi::c_uint = 41;
pub const ETHTOOL_MSG_MM_GET: ::core::ffi::c_uint = 42;
pub const ETHTOOL_MSG_MM_SET: ::core::ffi::c_uint = 43;
pub const ETHTOOL_MSG_MODULE_FW_FLASH_ACT: ::core::ffi::c_uint = 44;
pub const ETHTOOL_MSG_PHY_GET: ::core::ffi::c_uint = 45;
pub const __ETHTOOL_MSG_USER_CNT: ::core::ffi::c_uint = 46;
pub const ETHTOOL_MSG_USER_MAX: ::core::ffi::c_uint = 45;
#[repr(C)]
#[derive(Copy, Clone)]
pub struct tc_stats {
    pub bytes: __u64,
    pub packets: __u32,
    pub drops: __u32,
    pub overlimits: __u32,
    pub bps: __u32,
    pub pps: __u32,
    pub qlen: __u32,
    pub backlog: __u32,
}
pub const TCA_NETEM_UNSPEC: ::core::ffi::c_uint = 0;
pub const TCA_NETEM_CORR: ::core::ffi::c_uint = 1;
pub const TCA_NETEM_DELAY_DIST: ::core::ffi::c_uint = 2;
pub const TCA_NETEM_REORDER: ::core::ffi::c_uint = 3;
pub const TCA_NETEM_CORRUPT: ::core::ffi::c_uint = 4;
pub const TCA_NETEM_LOSS: ::core::ffi::c_uint = 5;
pub const TCA_NETEM_RATE: ::core::ffi::c_uint = 6;
pub const TCA_NETEM_ECN: ::core::ffi::c_uint = 7;
pub const TCA_NETEM_RATE64: ::core::ffi::c_uint = 8;
pub const TCA_NETEM_PAD: ::core::ffi::c_uint = 9;
pub const TCA_NETEM_LATENCY64: ::core::ffi::c_uint = 10;
pub const TCA_NETEM_JITTER64: ::core::ffi::c_uint = 11;
pub const TCA_NETEM_SLOT: ::core::ffi::c_uint = 12;
pub const TCA_NETEM_SLOT_DIST: ::core::ffi::c_uint = 13;
pub const TCA_NETEM_PRNG_SEED: ::core::ffi::c_uint = 14;
pub const __TCA_NETEM_MAX: ::core::ffi::c_uint = 15;
#[repr(C)]
#[derive(Copy, Clone)]
pub struct tc_netem_qopt {
    pub latency: __u32,
    pub limit: __u32,
    pub loss: __u32,
    pub gap: __u32,
    pub duplicate: __u32,
    pub jitter: __u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct tc_netem_rate {
    pub rate: __u32,
    pub packet_overhead: __s32,
    pub cell_size: __u32,
    pub cell_overhead: __s32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct in6_addr {
    pub in6_u: in6_addr__bindgen_ty_1,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub union in6_addr__bindgen_ty_1 {
    pub u6_addr8: [__u8; 16usize],
    pub u6_addr16: [__be16; 8usize],
    pub u6_addr32: [__be32; 4usize],
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct sockaddr_in6 {
    pub sin6_family: ::core::ffi::c_ushort,
    pub sin6_port: __be16,
    pub sin6_flowinfo: __be32,
    pub sin6_addr: in6_addr,
    pub sin6_scope_id: __u32,
}
#[repr(C, packed)]
#[derive(Copy, Clone)]
pub struct rds_info_counter {
    pub name: [__u8; 32usize],
    pub value: __u64,
}
#[repr(C, packed)]
#[derive(Copy, Clone)]
pub struct rds_info_connection {
    pub next_tx_seq: __u64,
    pub next_rx_seq: __u64,
    pub laddr: __be32,
    pub faddr: __be32,
    pub transport: [__u8; 16usize],
    pub flags: __u8,
    pub tos: __u8,
}
#[repr(C, packed)]
#[derive(Copy, Clone)]
pub struct rds6_info_connection {
    pub next_tx_seq: __u64,
    pub next_rx_seq: __u64,
    pub laddr: in6_addr,
    pub faddr: in6_addr,
    pub transport: [__u8; 16usize],
    pub flags: __u8,
}
#[repr(C, packed)]
#[derive(Copy, Clone)]
pub struct rds_info_message {
    pub seq: __u64,
    pub len: __u32,
    pub laddr: __be32,
    pub faddr: __be32,
    pub lport: __be16,
    pub fport: __be16,
    pub flags: __u8,
    pub tos: __u8,
}
#[repr(C, packed)]
#[derive(Copy, Clone)]
pub struct rds6_info_message {
    pub seq: __u64,
    pub len: __u32,
    pub laddr: in6_addr,
    pub faddr: in6_addr,
    pub lport: __be16,
    pub fport: __be16,
    pub flags: __u8,
    pub tos: __u8,
}
#[repr(C, packed)]
#[derive(Copy, Clone)]
pub struct rds_info_socket {
    pub sndbuf: __u32,
    pub bound_addr: __be32,
    pub connected_addr: __be32,
    pub bound_port: __be16,
    pub connected_port: __be16,
    pub rcvbuf: __u32,
    pub inum: __u64,
}
#[repr(C, packed)]
#[derive(Copy, Clone)]
pub struct rds6_info_socket {
    pub sndbuf: __u32,
    pub bound_addr: in6_addr,
    pub connected_addr: in6_addr,
    pub bound_port: __be16,
    pub connected_port: __be16,
    pub rcvbuf: __u32,
    pub inum: __u64,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct tcmsg {
    pub tcm_family: ::core::ffi::c_uchar,
    pub tcm__pad1: ::core::ffi::c_uchar,
    pub tcm__pad2: ::core::ffi::c_ushort,
    pub tcm_ifindex: ::core::ffi::c_int,
    pub tcm_handle: __u32,
    pub tcm_parent: __u32,
    pub tcm_info: __u32,
}
pub const TCA_UNSPEC: ::core::ffi::c_uint = 0;
pub const TCA_KIND: ::core::ffi::c_uint = 1;
pub const TCA_OPTIONS: ::core::ffi::c_uint = 2;
pub const TCA_STATS: ::core::ffi::c_uint = 3;
pub const TCA_XSTATS: ::core::ffi::c_uint = 4;
pub const TCA_RATE: ::core::ffi::c_uint = 5;
pub const TCA_FCNT: ::core::ffi::c_uint = 6;
pub const TCA_STATS2: ::core::ffi::c_uint = 7;
pub const TCA_STAB: ::core::ffi::c_uint = 8;
pub const TCA_PAD: ::core::ffi::c_uint = 9;
pub const TCA_DUMP_INVISIBLE: ::core::ffi::c_uint = 10;
pub const TCA_CHAIN: ::core::ffi::c_uint = 11;
pub const TCA_HW_OFFLOAD: ::core::ffi::c_uint = 12;
pub const TCA_INGRESS_BLOCK: ::core::ffi::c_uint = 13;
pub const TCA_EGRESS_BLOCK: ::core::ffi::c_uint = 14;
pub const TCA_DUMP_FLAGS: ::core::ffi::c_uint = 15;
pub const TCA_EXT_WARN_MSG: ::core::ffi::c_uint = 16;
pub const __TCA_MAX: ::core::ffi::c_uint = 17;
pub const RDMA_NL_IWCM: ::core::ffi::c_uint = 2;
pub const RDMA_NL_RSVD: ::core::ffi::c_uint = 3;
pub const RDMA_NL_LS: ::core::ffi::c_uint = 4;
pub const RDMA_NL_NLDEV: ::core::ffi::c_uint = 5;
pub const RDMA_NL_NUM_CLIENTS: ::core::ffi::c_uint = 6;
pub const RDMA_NL_GROUP_IWPM: ::core::ffi::c_uint = 2;
pub const RDMA_NL_GROUP_LS: ::core::ffi::c_uint = 3;
pub const RDMA_NL_GROUP_NOTIFY: ::core::ffi::c_uint = 4;
pub const RDMA_NL_NUM_GROUPS: ::core::ffi::c_uint = 5;
pub const RDMA_NL_IWPM_REG_PID: ::core::ffi::c_uint = 0;
pub const RDMA_NL_IWPM_ADD_MAPPING: ::core::ffi::c_uint = 1;
pub const RDMA_NL_IWPM_QUERY_MAPPING: ::core::ffi::c_uint = 2;
pub const RDMA_NL_IWPM_REMOVE_MAPPING: ::core::ffi::c_uint = 3;
pub const RDMA_NL_IWPM_REMOTE_INFO: ::core::ffi::c_uint = 4;
pub const RDMA_NL_IWPM_HANDLE_ERR: ::core::ffi::c_uint = 5;
pub const RDMA_NL_IWPM_MAPINFO: ::core::ffi::c_uint = 6;
pub const RDMA_NL_IWPM_MAPINFO_NUM: ::core::ffi::c_uint = 7;
pub const RDMA_NL_IWPM_HELLO: ::core::ffi::c_uint = 8;
pub const RDMA_NL_IWPM_NUM_OPS: ::core::ffi::c_uint = 9;
pub const RDMA_NL_LS_OP_RESOLVE: ::core::ffi::c_uint = 0;
pub const RDMA_NL_LS_OP_SET_TIMEOUT: ::core::ffi::c_uint = 1;
pub const RDMA_NL_LS_OP_IP_RESOLVE: ::core::ffi::c_uint = 2;
pub const RDMA_NL_LS_NUM_OPS: ::core::ffi::c_uint = 3;
pub const RDMA_NLDEV_CMD_UNSPEC: rdma_nldev_command = 0;
pub const RDMA_NLDEV_CMD_GET: rdma_nldev_command = 1;
pub const RDMA_NLDEV_CMD_SET: rdma_nldev_command = 2;
pub const RDMA_NLDEV_CMD_NEWLINK: rdma_nldev_command = 3;
pub const RDMA_NLDEV_CMD_DELLINK: rdma_nldev_command = 4;
pub const RDMA_NLDEV_CMD_PORT_GET: rdma_nldev_command = 5;
pub const RDMA_NLDEV_CMD_SYS_GET: rdma_nldev_command = 6;
pub const RDMA_NLDEV_CMD_SYS_SET: rdma_nldev_command = 7;
pub const RDMA_NLDEV_CMD_RES_GET: rdma_nldev_command = 9;
pub const RDMA_NLDEV_CMD_RES_QP_GET: rdma_nldev_command = 10;
pub const RDMA_NLDEV_CMD_RES_CM_ID_GET: rdma_nldev_command = 11;
pub const RDMA_NLDEV_CMD_RES_CQ_GET: rdma_nldev_command = 12;
pub const RDMA_NLDEV_CMD_RES_MR_GET: rdma_nldev_command = 13;
pub const RDMA_NLDEV_CMD_RES_PD_GET: rdma_nldev_command = 14;
pub const RDMA_NLDEV_CMD_GET_CHARDEV: rdma_nldev_command = 15;
pub const RDMA_NLDEV_CMD_STAT_SET: rdma_nldev_command = 16;
pub const RDMA_NLDEV_CMD_STAT_GET: rdma_nldev_command = 17;
pub const RDMA_NLDEV_CMD_STAT_DEL: rdma_nldev_command = 18;
pub const RDMA_NLDEV_CMD_RES_QP_GET_RAW: rdma_nldev_command = 19;
pub const RDMA_NLDEV_CMD_RES_CQ_GET_RAW: rdma_nldev_command = 20;
pub const RDMA_NLDEV_CMD_RES_MR_GET_RAW: rdma_nldev_command = 21;
pub const RDMA_NLDEV_CMD_RES_CTX_GET: rdma_nldev_command = 22;
pub const RDMA_NLDEV_CMD_RES_SRQ_GET: rdma_nldev_command = 23;
pub const RDMA_NLDEV_CMD_STAT_GET_STATUS: rdma_nldev_command = 24;
pub const RDMA_NLDEV_CMD_RES_SRQ_GET_RAW: rdma_nldev_command = 25;
pub const RDMA_NLDEV_CMD_NEWDEV: rdma_nldev_command = 26;
pub const RDMA_NLDEV_CMD_DELDEV: rdma_nldev_command = 27;
pub const RDMA_NLDEV_CMD_MONITOR: rdma_nldev_command = 28;
pub const RDMA_NLDEV_NUM_OPS: rdma_nldev_command = 29;
pub type rdma_nldev_command = ::core::ffi::c_uint;
pub const RDMA_NLDEV_PRINT_TYPE_UNSPEC: rdma_nldev_print_type = 0;
pub const RDMA_NLDEV_PRINT_TYPE_HEX: rdma_nldev_print_type = 1;
pub type rdma_nldev_print_type = ::core::ffi::c_uint;
pub const RDMA_NLDEV_ATTR_UNSPEC: rdma_nldev_attr = 0;
pub const RDMA_NLDEV_ATTR_PAD: rdma_nldev_attr = 0;
pub const RDMA_NLDEV_ATTR_DEV_INDEX: rdma_nldev_attr = 1;
pub const RDMA_NLDEV_ATTR_DEV_NAME: rdma_nldev_attr = 2;
pub const RDMA_NLDEV_ATTR_PORT_INDEX: rdma_nldev_attr = 3;
pub const RDMA_NLDEV_ATTR_CAP_FLAGS: rdma_nldev_attr = 4;
pub const RDMA_NLDEV_ATTR_FW_VERSION: rdma_nldev_attr = 5;
pub const RDMA_NLDEV_ATTR_NODE_GUID: rdma_nldev_attr = 6;
pub const RDMA_NLDEV_ATTR_SYS_IMAGE_GUID: rdma_nldev_attr = 7;
pub const RDMA_NLDEV_ATTR_SUBNET_PREFIX: rdma_nldev_attr = 8;
pub const RDMA_NLDEV_ATTR_LID: rdma_nldev_attr = 9;
pub const RDMA_NLDEV_ATTR_SM_LID: rdma_nldev_attr = 10;
pub const RDMA_NLDEV_ATTR_LMC: rdma_nldev_attr = 11;
pub const RDMA_NLDEV_ATTR_PORT_STATE: rdma_nldev_attr = 12;
pub const RDMA_NLDEV_ATTR_PORT_PHYS_STATE: rdma_nldev_attr = 13;
pub const RDMA_NLDEV_ATTR_DEV_NODE_TYPE: rdma_nldev_attr = 14;
pub const RDMA_NLDEV_ATTR_RES_SUMMARY: rdma_nldev_attr = 15;
pub const RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY: rdma_nldev_attr = 16;
pub const RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME: rdma_nldev_attr = 17;
pub const RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR: rdma_nldev_attr = 18;
pub const RDMA_NLDEV_ATTR_RES_QP: rdma_nldev_attr = 19;
pub const RDMA_NLDEV_ATTR_RES_QP_ENTRY: rdma_nldev_attr = 20;
pub const RDMA_NLDEV_ATTR_RES_LQPN: rdma_nldev_attr = 21;
pub const RDMA_NLDEV_ATTR_RES_RQPN: rdma_nldev_attr = 22;
pub const RDMA_NLDEV_ATTR_RES_RQ_PSN: rdma_nldev_attr = 23;
pub const RDMA_NLDEV_ATTR_RES_SQ_PSN: rdma_nldev_attr = 24;
pub const RDMA_NLDEV_ATTR_RES_PATH_MIG_STATE: rdma_nldev_attr = 25;
pub const RDMA_NLDEV_ATTR_RES_TYPE: rdma_nldev_attr = 26;
pub const RDMA_NLDEV_ATTR_RES_STATE: rdma_nldev_attr = 27;
pub const RDMA_NLDEV_ATTR_RES_PID: rdma_nldev_attr = 28;
pub const RDMA_NLDEV_ATTR_RES_KERN_NAME: rdma_nldev_attr = 29;
pub const RDMA_NLDEV_ATTR_RES_CM_ID: rdma_nldev_attr = 30;
pub const RDMA_NLDEV_ATTR_RES_CM_ID_ENTRY: rdma_nldev_attr = 31;
pub const RDMA_NLDEV_ATTR_RES_PS: rdma_nldev_attr = 32;
pub const RDMA_NLDEV_ATTR_RES_SRC_ADDR: rdma_nldev_attr = 33;
pub const RDMA_NLDEV_ATTR_RES_DST_ADDR: rdma_nldev_attr = 34;
pub const RDMA_NLDEV_ATTR_RES_CQ: rdma_nldev_attr = 35;
pub const RDMA_NLDEV_ATTR_RES_CQ_ENTRY: rdma_nldev_attr = 36;
pub const RDMA_NLDEV_ATTR_RES_CQE: rdma_nldev_attr = 37;
pub const RDMA_NLDEV_ATTR_RES_USECNT: rdma_nldev_attr = 38;
pub const RDMA_NLDEV_ATTR_RES_POLL_CTX: rdma_nldev_attr = 39;
pub const RDMA_NLDEV_ATTR_RES_MR: rdma_nldev_attr = 40;
pub const RDMA_NLDEV_ATTR_RES_MR_ENTRY: rdma_nldev_attr = 41;
pub const RDMA_NLDEV_ATTR_RES_RKEY: rdma_nldev_attr = 42;
pub const RDMA_NLDEV_ATTR_RES_LKEY: rdma_nldev_attr = 43;
pub const RDMA_NLDEV_ATTR_RES_IOVA: rdma_nldev_attr = 44;
pub const RDMA_NLDEV_ATTR_RES_MRLEN: rdma_nldev_attr = 45;
pub const RDMA_NLDEV_ATTR_RES_PD: rdma_nldev_attr = 46;
pub const RDMA_NLDEV_ATTR_RES_PD_ENTRY: rdma_nldev_attr = 47;
pub const RDMA_NLDEV_ATTR_RES_LOCAL_DMA_LKEY: rdma_nldev_attr = 48;
pub const RDMA_NLDEV_ATTR_RES_UNSAFE_GLOBAL_RKEY: rdma_nldev_attr = 49;
pub const RDMA_NLDEV_ATTR_NDEV_INDEX: rdma_nldev_attr = 50;
pub const RDMA_NLDEV_ATTR_NDEV_NAME: rdma_nldev_attr = 51;
pub const RDMA_NLDEV_ATTR_DRIVER: rdma_nldev_attr = 52;
pub const RDMA_NLDEV_ATTR_DRIVER_ENTRY: rdma_nldev_attr = 53;
pub const RDMA_NLDEV_ATTR_DRIVER_STRING: rdma_nldev_attr = 54;
pub const RDMA_NLDEV_ATTR_DRIVER_PRINT_TYPE: rdma_nldev_attr = 55;
pub const RDMA_NLDEV_ATTR_DRIVER_S32: rdma_nldev_attr = 56;
pub const RDMA_NLDEV_ATTR_DRIVER_U32: rdma_nldev_attr = 57;
pub const RDMA_NLDEV_ATTR_DRIVER_S64: rdma_nldev_attr = 58;
pub const RDMA_NLDEV_ATTR_DRIVER_U64: rdma_nldev_attr = 59;
pub const RDMA_NLDEV_ATTR_RES_PDN: rdma_nldev_attr = 60;
pub const RDMA_NLDEV_ATTR_RES_CQN: rdma_nldev_attr = 61;
pub const RDMA_NLDEV_ATTR_RES_MRN: rdma_nldev_attr = 62;
pub const RDMA_NLDEV_ATTR_RES_CM_IDN: rdma_nldev_attr = 63;
pub const RDMA_NLDEV_ATTR_RES_CTXN: rdma_nldev_attr = 64;
pub const RDMA_NLDEV_ATTR_LINK_TYPE: rdma_nldev_attr = 65;
pub const RDMA_NLDEV_SYS_ATTR_NETNS_MODE: rdma_nldev_attr = 66;
pub const RDMA_NLDEV_ATTR_DEV_PROTOCOL: rdma_nldev_attr = 67;
pub const RDMA_NLDEV_NET_NS_FD: rdma_nldev_attr = 68;
pub const RDMA_NLDEV_ATTR_CHARDEV_TYPE: rdma_nldev_attr = 69;
pub const RDMA_NLDEV_ATTR_CHARDEV_NAME: rdma_nldev_attr = 70;
pub const RDMA_NLDEV_ATTR_CHARDEV_ABI: rdma_nldev_attr = 71;
pub const RDMA_NLDEV_ATTR_CHARDEV: rdma_nldev_attr = 72;
pub const RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID: rdma_nldev_attr = 73;
pub const RDMA_NLDEV_ATTR_STAT_MODE: rdma_nldev_attr = 74;
pub const RDMA_NLDEV_ATTR_STAT_RES: rdma_nldev_attr = 75;
pub const RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK: rdma_nldev_attr = 76;
pub const RDMA_NLDEV_ATTR_STAT_COUNTER: rdma_nldev_attr = 77;
pub const RDMA_NLDEV_ATTR_STAT_COUNTER_ENTRY: rdma_nldev_attr = 78;
pub const RDMA_NLDEV_ATTR_STAT_COUNTER_ID: rdma_nldev_attr = 79;
pub const RDMA_NLDEV_ATTR_STAT_HWCOUNTERS: rdma_nldev_attr = 80;
pub const RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY: rdma_nldev_attr = 81;
pub const RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME: rdma_nldev_attr = 82;
pub const RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE: rdma_nldev_attr = 83;
pub const RDMA_NLDEV_ATTR_DEV_DIM: rdma_nldev_attr = 84;
pub const RDMA_NLDEV_ATTR_RES_RAW: rdma_nldev_attr = 85;
pub const RDMA_NLDEV_ATTR_RES_CTX: rdma_nldev_attr = 86;
pub const RDMA_NLDEV_ATTR_RES_CTX_ENTRY: rdma_nldev_attr = 87;
pub const RDMA_NLDEV_ATTR_RES_SRQ: rdma_nldev_attr = 88;
pub const RDMA_NLDEV_ATTR_RES_SRQ_ENTRY: rdma_nldev_attr = 89;
pub const RDMA_NLDEV_ATTR_RES_SRQN: rdma_nldev_attr = 90;
pub const RDMA_NLDEV_ATTR_MIN_RANGE: rdma_nldev_attr = 91;
pub const RDMA_NLDEV_ATTR_MAX_RANGE: rdma_nldev_attr = 92;
pub const RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK: rdma_nldev_attr = 93;
pub const RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX: rdma_nldev_attr = 94;
pub const RDMA_NLDEV_ATTR_STAT_HWCOUNTER_DYNAMIC: rdma_nldev_attr = 95;
pub const RDMA_NLDEV_SYS_ATTR_PRIVILEGED_QKEY_MODE: rdma_nldev_attr = 96;
pub const RDMA_NLDEV_ATTR_DRIVER_DETAILS: rdma_nldev_attr = 97;
pub const RDMA_NLDEV_ATTR_RES_SUBTYPE: rdma_nldev_attr = 98;
pub const RDMA_NLDEV_ATTR_DEV_TYPE: rdma_nldev_attr = 99;
pub const RDMA_NLDEV_ATTR_PARENT_NAME: rdma_nldev_attr = 100;
pub const RDMA_NLDEV_ATTR_NAME_ASSIGN_TYPE: rdma_nldev_attr = 101;
pub const RDMA_NLDEV_ATTR_EVENT_TYPE: rdma_nldev_attr = 102;
pub const RDMA_NLDEV_SYS_ATTR_MONITOR_MODE: rdma_nldev_attr = 103;
pub const RDMA_NLDEV_ATTR_MAX: rdma_nldev_attr = 104;
pub type rdma_nldev_attr = ::core::ffi::c_uint;
#[repr(C)]
#[derive(Copy, Clone)]
pub struct ib_uverbs_global_route {
    pub dgid: [__u8; 16usize],
    pub flow_label: __u32,
    pub sgid_index: __u8,
    pub hop_limit: __u8,
    pub traffic_class: __u8,
    pub reserved: __u8,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct ib_uverbs_ah_attr {
    pub grh: ib_uverbs_global_route,
    pub dlid: __u16,
    pub sl: __u8,
    pub src_path_bits: __u8,
    pub static_rate: __u8,
    pub is_global: __u8,
    pub port_num: __u8,
    pub reserved: __u8,
}
pub const RDMA_USER_CM_CMD_CREATE_ID: ::core::ffi::c_uint = 0;
pub const RDMA_USER_CM_CMD_DESTROY_ID: ::core::ffi::c_uint = 1;
pub const RDMA_USER_CM_CMD_BIND_IP: ::core::ffi::c_uint = 2;
pub const RDMA_USER_CM_CMD_RESOLVE_IP: ::core::ffi::c_uint = 3;
pub const RDMA_USER_CM_CMD_RESOLVE_ROUTE: ::core::ffi::c_uint = 4;
pub const RDMA_USER_CM_CMD_QUERY_ROUTE: ::core::ffi::c_uint = 5;
pub const RDMA_USER_CM_CMD_CONNECT: ::core::ffi::c_uint = 6;
pub const RDMA_USER_CM_CMD_LISTEN: ::core::ffi::c_uint = 7;
pub const RDMA_USER_CM_CMD_ACCEPT: ::core::ffi::c_uint = 8;
pub const RDMA_USER_CM_CMD_REJECT: ::core::ffi::c_uint = 9;
pub const RDMA_USER_CM_CMD_DISCONNECT: ::core::ffi::c_uint = 10;
pub const RDMA_USER_CM_CMD_INIT_QP_ATTR: ::core::ffi::c_uint = 11;
pub const RDMA_USER_CM_CMD_GET_EVENT: ::core::ffi::c_uint = 12;
pub const RDMA_USER_CM_CMD_GET_OPTION: ::core::ffi::c_uint = 13;
pub const RDMA_USER_CM_CMD_SET_OPTION: ::core::ffi::c_uint = 14;
pub const RDMA_USER_CM_CMD_NOTIFY: ::core::ffi::c_uint = 15;
pub const RDMA_USER_CM_CMD_JOIN_IP_MCAST: ::core::ffi::c_uint = 16;
pub const RDMA_USER_CM_CMD_LEAVE_MCAST: ::core::ffi::c_uint = 17;
pub const RDMA_USER_CM_CMD_MIGRATE_ID: ::core::ffi::c_uint = 18;
pub const RDMA_USER_CM_CMD_QUERY: ::core::ffi::c_uint = 19;
pub const RDMA_USER_CM_CMD_BIND: ::core::ffi::c_uint = 20;
pub const RDMA_USER_CM_CMD_RESOLVE_ADDR: ::core::ffi::c_uint = 21;
pub const RDMA_USER_CM_CMD_JOIN_MCAST: ::core::ffi::c_uint = 22;
pub const RDMA_PS_IPOIB: rdma_ucm_port_space = 2;
pub const RDMA_PS_IB: rdma_ucm_port_space = 319;
pub const RDMA_PS_TCP: rdma_ucm_port_space = 262;
pub const RDMA_PS_UDP: rdma_ucm_port_space = 273;
pub type rdma_ucm_port_space = ::core::ffi::c_uint;
#[repr(C)]
#[derive(Copy, Clone)]
pub struct rdma_ucm_cmd_hdr {
    pub cmd: __u32,
    pub in_: __u16,
    pub out: __u16,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct rdma_ucm_create_id {
    pub uid: __u64,
    pub response: __u64,
    pub ps: __u16,
    pub qp_type: __u8,
    pub reserved: [__u8; 5usize],
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct rdma_ucm_create_id_resp {
    pub id: __u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct rdma_ucm_resolve_ip {
    pub src_addr: sockaddr_in6,
    pub dst_addr: sockaddr_in6,
    pub id: __u32,
    pub timeout_ms: __u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct rdma_ucm_resolve_route {
    pub id: __u32,
    pub timeout_ms: __u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct rdma_ucm_conn_param {
    pub qp_num: __u32,
    pub qkey: __u32,
    pub private_data: [__u8; 256usize],
    pub private_data_len: __u8,
    pub srq: __u8,
    pub responder_resources: __u8,
    pub initiator_depth: __u8,
    pub flow_control: __u8,
    pub retry_count: __u8,
    pub rnr_retry_count: __u8,
    pub valid: __u8,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct rdma_ucm_ud_param {
    pub qp_num: __u32,
    pub qkey: __u32,
    pub ah_attr: ib_uverbs_ah_attr,
    pub private_data: [__u8; 256usize],
    pub private_data_len: __u8,
    pub reserved: [__u8; 7usize],
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct rdma_ucm_ece {
    pub vendor_id: __u32,
    pub attr_mod: __u32,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct rdma_ucm_connect {
    pub conn_param: rdma_ucm_conn_param,
    pub id: __u32,
    pub reserved: __u32,
    pub ece: rdma_ucm_ece,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct rdma_ucm_get_event {
    pub response: __u64,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub struct rdma_ucm_event_resp {
    pub uid: __u64,
    pub id: __u32,
    pub event: __u32,
    pub status: __u32,
    pub param: rdma_ucm_event_resp__bindgen_ty_1,
    pub reserved: __u32,
    pub ece: rdma_ucm_ece,
}
#[repr(C)]
#[derive(Copy, Clone)]
pub union rdma_ucm_event_resp__bindgen_ty_1 {
    pub conn: rdma_ucm_conn_param,
    pub ud: rdma_ucm_ud_param,
}
