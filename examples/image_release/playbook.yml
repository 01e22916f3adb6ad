---
- name: Release the images that Packer built last
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Release them in stages
      ansible.builtin.include_role:
        name: slipway.rollout.release
      vars:
        release_manifest: "{{ playbook_dir }}/release.hcl"
        release_vars:
          images: "{{ (lookup('ansible.builtin.file', 'packer-manifest.json') | from_json).builds[-1].artifact_id }}"
          bake: "{{ bake | default('15m') }}"
